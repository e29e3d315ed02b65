"""Header parsers. Each says where the samples lie and what they are, and reads none of them."""
