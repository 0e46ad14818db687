#!/usr/bin/env python
from psychlab import computer

if __name__ == "__main__":
    # This comes first, since a Python that we cannot use has no Django to import.
    computer.require_supported()
    from psychlab.cli import main

    main()
