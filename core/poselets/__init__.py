"""The headless engine of Poselet Studio. These names are its public interface; the modules are internal.

Labels: `read_dataset`, `write_dataset`, `Dataset`, `check_labels`, `rank_photos`.
Photos: `read_image`.
Poselets: `Detector`, `Segmenter`, `train`, `Settings`, `evaluate`, `load_model`, `save_model`.
Drawing: `draw_detections`, `draw_activations`, `draw_masks`.
Fixing a model: `with_correction`, `update_model`, `Tuning`.
Video: `track_video`, `import_tracks`, `write_tracks`, `draw_tracks`.
Scenes: `SceneDetector`, `train_scene_model`, `SceneSettings`, `evaluate_scenes`, `load_scene_model`,
`save_scene_model`.

Bad input raises `PoseletsError`, whose message names the cause.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
