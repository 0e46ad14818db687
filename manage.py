#!/usr/bin/env python
from psychlab.cli import main

if __name__ == "__main__":
    main()
