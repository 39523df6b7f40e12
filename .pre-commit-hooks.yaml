- id: lanelint
  name: lanelint
  description: Find races and divergent barriers in OpenCL, CUDA and HIP kernels.
  entry: lanelint check --changed
  language: python
  # .cl and .hip files have no type tag, so only a pattern can select them. It also takes what may be settings,
  # a hardware model, an array or a baseline.
  files: '(?i)\.(cl|ocl|opencl|clh|cu|cuh|hip|h|hh|hpp|hxx|inc|inl|def|tpp|ipp|txx|cuinc|c|cc|cpp|cxx|py|pyw|s|asm|clrx|gcn|isa|sass|cuasm|il|toml|npy|json)$|baseline[^/]*$'
  # lanelint runs its own workers, and must see all the changed files to check each includer once.
  require_serial: true
  # Or a passing run could not say what it skipped or left out.
  verbose: true
