"""The study that compares the recipes, the scripts that build its data, and the speed benchmark."""
