"""hloom is the default platform of every test, with four devices, beside XLA's CPU."""

import os

os.environ["JAX_PLATFORMS"] = "hloom,cpu"
os.environ["HLOOM_CACHE_LIMIT"] = "0"
os.environ["JAX_NUM_CPU_DEVICES"] = "4"
