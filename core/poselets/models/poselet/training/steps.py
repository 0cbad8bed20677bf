"""The steps of training a poselet model."""

# Each step in order, with its usual share of the time.
STEPS = {
    "Checking photos": 0.01,
    "Choosing parts to try": 0.01,
    "Collecting examples": 0.04,
    "Collecting background": 0.05,
    "Learning each part": 0.08,
    "Keeping the best parts": 0.09,
    "Learning from mistakes": 0.08,
    "Testing the parts": 0.22,
    "Combining the parts": 0.09,
    "Improving the boxes": 0.07,
    "Learning poses": 0.12,
    "Learning masks": 0.14,
}

# Deep features add two steps after the first, and learn poses with the backbone too.
DEEP_STEPS = (
    {"Checking photos": 0, "Describing the photos": 0.17, "Learning where parts lie": 0.12}
    | {step: 0.33 * share for step, share in STEPS.items()}
    | {"Learning poses": 0.38 + 0.33 * STEPS["Learning poses"]}
)
