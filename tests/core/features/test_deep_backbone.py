import numpy as np

from poselets import read_image
from poselets._utils.resources import SAMPLE_DATA


def test_the_backbone_agrees_with_that_of_transformers(weights, weights_file):
    import torch
    from transformers import Dinov2Config, Dinov2Model

    from poselets.features import backbone, runtime

    pixels = read_image(SAMPLE_DATA / "photos" / "astronaut.jpg")[40:152, 150:318]
    config = Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    network = Dinov2Model.from_pretrained(weights_file.parent, config=config)
    with torch.inference_mode():
        states = network(runtime.normalised(pixels).float().cpu(), output_hidden_states=True).hidden_states
    scaled = [torch.nn.functional.layer_norm(states[block][0, 1:], [384]) for block in backbone.BLOCKS]
    expected = (backbone.UNIT * torch.cat(scaled, dim=1)).clamp(-127, 127).numpy().reshape(8, 12, -1)
    allowed = 0.3 if torch.float32 == runtime.PRECISION else 1.5  # rounding alone gives 0.25
    assert np.abs(backbone.describe(pixels) - expected).mean() < allowed
