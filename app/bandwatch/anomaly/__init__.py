"""Learning what is normal at a site, and finding what is not."""
