"""The Python side of trainer's plugin `python`: it builds the user's objects, and calls them on behalf of C++."""
