"""A spectrum analyzer that learns what is normal at a site and shows what is not."""
