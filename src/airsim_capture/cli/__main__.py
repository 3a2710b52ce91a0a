"""`python -m airsim_capture.cli` is `capture`, for environments whose scripts are not on the path."""

from airsim_capture.cli.app import main

if __name__ == "__main__":
    main()
