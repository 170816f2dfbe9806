"""Writes perf.data, trace.dat and Perfetto traces of made-up workloads."""
