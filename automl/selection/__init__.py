"""Trials in; a blend, its estimate and its intervals out. It reads no clock, process or file."""
