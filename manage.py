#!/usr/bin/env python
from stilltrue.cli import main

if __name__ == "__main__":
    main()
