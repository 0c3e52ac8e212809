"""What commands, Python programs and servers share: documents go in, and results come out. See model.py."""
