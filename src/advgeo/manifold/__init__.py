"""The manifold: a StyleGAN, its training, and the projection of images into its range."""
