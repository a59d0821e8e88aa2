"""Lin et al.'s own settings. Everything here is quoted, or follows from what is."""

# The first three are the supplement's Table 1; the rest are from its section A and its code.
SETTINGS = {
    "latent dimension": "512",
    "batch size": "16",
    "images shown": "25,000,000",
    "image size": "256 px",
    "W+": "14 × 512",
    "latent entries per pixel value": "3.6%",
    "training / validation / test images": "69,480 / none / 7,200",
}
