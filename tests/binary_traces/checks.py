"""Asks totup about a trace."""


def stored(tmp_path, data):
    path = tmp_path / "trace"
    path.write_bytes(data)
    return path


def rows(totup, path, metric, dimension, *options):
    found = totup.csv("query", metric, "--by", dimension, "--trace", path, *options)
    return {row[dimension]: int(row[metric]) for row in found if int(row[metric])}


def cpu_time(totup, path, *options, **streams):
    """In the form that workload.cpu_time() gives."""
    found = totup.csv("query", "cpu.time", "--by", "cpu,tid", "--trace", path, *options, **streams)
    return {(int(row["cpu"]), int(row["tid"]) if row["tid"].isdigit() else None):
            int(row["cpu.time"]) for row in found if int(row["cpu.time"])}


def refusal(totup, path):
    return totup("query", "cpu.time", "--trace", path, status=1).stderr


def warning(totup, path):
    return totup("import", path, "--store", path.parent / "warned").stderr


def start(totup, path):
    return totup.json("query", "cpu.time", "--trace", path)["range"]["since"]
