from lanelint.cli import main

raise SystemExit(main())
