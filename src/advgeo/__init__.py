"""The geometry of adversarial examples: Fisher spectra, attacks and defences in PyTorch."""
