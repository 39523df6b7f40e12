"""From a file and its repository to jobs: one for each kernel, instance and target."""
