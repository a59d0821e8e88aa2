from advgeo.cli import main

raise SystemExit(main())
