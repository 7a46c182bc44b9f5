import os

from hypothesis import settings

# pytest's own workers fill the CPUs, so a run starts others only where its test gives `jobs`.
os.environ["LOKY_MAX_CPU_COUNT"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
