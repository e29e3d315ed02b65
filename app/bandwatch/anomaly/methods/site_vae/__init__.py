"""The default method: a VAE that rebuilds a frame without what is foreign to the site."""
