import os

# The published figures are for the machine's own engine, and `./dev bench` unpacks no other.
os.environ.setdefault("DROVER_ENGINE", "system")
