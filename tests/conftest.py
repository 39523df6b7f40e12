import os

# In the environment, so that it reaches workers and the commands that tests start.
os.environ["LANELINT_VERIFY_IR"] = "1"
