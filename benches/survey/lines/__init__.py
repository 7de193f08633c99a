"""The lines of `interfaces.py`. Each module declares its own in `lines(size)`, in the terms of `line.py`."""
