"""Every way in which a model is made faster, chosen from the model and the hardware.

None touches the caller's model, and none decides a verdict: they only supply gradients.
"""
