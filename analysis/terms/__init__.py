"""Integer and logical terms in a normal form."""
