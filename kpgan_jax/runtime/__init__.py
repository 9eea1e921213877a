"""Devices, process-wide settings, downloads and files that appear whole."""
