"""A parser to keep: which run, saving it, its model card, parsing files, and files for other toolkits."""
