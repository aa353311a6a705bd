"""The routes of the simulated API, with one file for each family of resources."""
