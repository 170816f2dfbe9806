"""Python has no zstd of its own."""
import subprocess


def zstd(data):
    return subprocess.run(["zstd", "-cq"], input=data, capture_output=True, check=True).stdout
