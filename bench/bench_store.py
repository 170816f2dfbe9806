"""The store on the uniform workload (bench/uniform.c), beside DuckDB on one thread."""
import ctypes
import os
import random
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import Iterator, Optional

from harness import BUILD, TOTUP, Command, Figure, wall_seconds

UNIFORM = BUILD / "bench/uniform"
SLICES = 10_000_000
WIDTHS = {"all": 1.0, "10%": 0.1, "1%": 0.01, "0.01%": 0.0001}
ROUNDS = 15

Range = tuple[int, int]


def find_duckdb() -> Optional[Path]:
    """A prefix with bin/duckdb and lib/libduckdb.so. Debian has no package, conda-forge does."""
    prefix = Path(os.environ.get("DUCKDB_PREFIX", BUILD / "duckdb"))
    if not prefix.exists() and shutil.which("micromamba"):
        print(f"Installing duckdb-cli from conda-forge in {prefix}", flush=True)
        subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge",
                        "duckdb-cli"], check=True)
    return prefix if prefix.exists() else None


class DuckDB:
    def __init__(self, prefix: Path, scratch: Path) -> None:
        self.program = prefix / "bin/duckdb"
        self.file = scratch / "uniform.duckdb"
        csv = scratch / "uniform.csv"
        with csv.open("w") as out:
            subprocess.run([UNIFORM, "csv", "-", str(SLICES)], stdout=out, check=True)
        self.longest = int(subprocess.check_output([
            self.program, "-csv", "-noheader", self.file,
            f"create table slices as select * from read_csv('{csv}', header=false, columns="
            "{ts: bigint, dur: integer, cpu: utinyint, tid: usmallint}) order by ts;"
            "select max(dur) from slices"]))
        csv.unlink()

        self.library = ctypes.CDLL(str(prefix / "lib/libduckdb.so"))
        self.library.duckdb_value_int64.restype = ctypes.c_int64
        config, database, self.connection = (ctypes.c_void_p() for _ in range(3))
        self.library.duckdb_create_config(ctypes.byref(config))
        self.library.duckdb_set_config(config, b"threads", b"1")
        self.library.duckdb_set_config(config, b"access_mode", b"read_only")
        if (self.library.duckdb_open_ext(bytes(self.file), ctypes.byref(database), config, None)
                or self.library.duckdb_connect(database, ctypes.byref(self.connection))):
            raise RuntimeError(f"DuckDB cannot open {self.file}")

    def sql(self, span: Range) -> str:
        since, until = span
        return (f"select cpu, tid, sum(least(ts + dur, {until}) - greatest(ts, {since}))::bigint t "
                f"from slices where ts >= {since - self.longest} and ts < {until} "
                f"and ts + dur > {since} group by cpu, tid order by t desc limit 20")

    def command(self, span: Range) -> Command:
        return [self.program, "-readonly", self.file, "set threads = 1; " + self.sql(span)]

    def query(self, span: Range) -> tuple[float, list[int]]:
        result, sql = ctypes.create_string_buffer(256), self.sql(span).encode()
        start = time.perf_counter()
        if self.library.duckdb_query(self.connection, sql, result):
            raise RuntimeError(f"DuckDB refused {sql!r}")
        seconds = time.perf_counter() - start
        top = [self.library.duckdb_value_int64(result, ctypes.c_uint64(2), ctypes.c_uint64(row))
               for row in range(20)]
        self.library.duckdb_destroy_result(result)
        return seconds, top


class Store:
    def __init__(self, path: Path, slices: int) -> None:
        self.path = path
        writing_ns, self.end = map(int, subprocess.check_output(
            [UNIFORM, "write", path, str(slices)]).split())
        self.slices_per_second = slices * 1e9 / writing_ns
        self.bytes_per_slice = sum(file.stat().st_size for file in path.rglob("*.seg")) / slices

    def ranges(self, length: float) -> list[Range]:
        rng = random.Random(int(length))
        starts = [rng.randint(0, self.end - int(length)) for _ in range(ROUNDS)]
        return [(start, start + int(length)) for start in starts]

    @staticmethod
    def instants(span: Range) -> list[str]:
        return [f"@{ns // 10**9}.{ns % 10**9:09}" for ns in span]

    def command(self, span: Range) -> Command:
        since, until = self.instants(span)
        return [TOTUP, "query", "cpu.time", "--by", "cpu,thread", "--top", "20", "--format", "csv",
                "--since", since, "--until", until, "--store", self.path]

    def query(self, spans: list[Range]) -> list[tuple[float, list[int]]]:
        """Like DuckDB's, the timed queries follow one over the whole range."""
        lines = [" ".join(self.instants(span)) + "\n" for span in [(0, self.end), *spans]]
        output = subprocess.check_output([UNIFORM, "query", self.path], input="".join(lines),
                                         text=True)
        rows = [list(map(int, line.split())) for line in output.splitlines()[1:]]
        return [(row[0] / 1e9, row[1:]) for row in rows]

    def in_process(self, length: float) -> float:
        return statistics.median(seconds for seconds, _ in self.query(self.ranges(length)))


def ratio(name: str, slow: float, fast: float, at_least: Optional[float] = None,
          at_most: Optional[float] = None) -> Figure:
    return Figure(name, slow / fast, "x", f"{slow * 1e3:.3g} ms / {fast * 1e3:.3g} ms", at_least,
                  at_most)


def in_turns(first: list[Command], second: list[Command]) -> tuple[float, float]:
    times = [(wall_seconds(a), wall_seconds(b)) for a, b in zip(first, second)]
    return statistics.median(t[0] for t in times), statistics.median(t[1] for t in times)


def beside_duckdb(store: Store, duckdb: DuckDB) -> Iterator[Figure]:
    duckdb.query((0, store.end))
    for name, width in WIDTHS.items():
        spans = store.ranges(store.end * width)
        theirs, ours = [duckdb.query(span) for span in spans], store.query(spans)
        if [top for _, top in theirs] != [top for _, top in ours]:
            raise RuntimeError(f"the answers differ at a width of {name}")
        yield ratio(f"DuckDB / totup, in-process, {name}", statistics.median(t for t, _ in theirs),
                    statistics.median(t for t, _ in ours), 100 if name == "all" else 10)
        yield ratio(f"DuckDB / totup, whole process, {name}", *in_turns(
            [duckdb.command(span) for span in spans], [store.command(span) for span in spans]), 5)


def at_ten_times(small: Store, large: Store) -> Iterator[Figure]:
    for name, width in WIDTHS.items():
        length = small.end * width
        yield ratio(f"100 M / 10 M slices, whole process, {name}", *in_turns(
            [large.command(span) for span in large.ranges(large.end * width)],
            [small.command(span) for span in small.ranges(length)]), at_most=2)
        yield ratio(f"100 M / 10 M slices, in-process, {name}",
                    large.in_process(large.end * width), small.in_process(length), at_most=2)
        if name != "all":
            yield ratio("  the same, over ranges of equal length", large.in_process(length),
                        small.in_process(length), at_most=2)


def run(scratch: Path) -> Iterator[Figure]:
    stores = [Store(scratch / f"store-{i}", SLICES) for i in range(3)]
    yield Figure("slices written, synced to disk",
                 statistics.median(store.slices_per_second for store in stores) / 1e6, "M/s",
                 at_least=20)
    yield Figure("size, summaries included", stores[0].bytes_per_slice, "B/slice", at_most=5)
    prefix = find_duckdb()
    if prefix:
        yield from beside_duckdb(stores[0], DuckDB(prefix, scratch))
    else:
        print("DuckDB is skipped: install micromamba, or set DUCKDB_PREFIX")
    yield from at_ten_times(stores[0], Store(scratch / "large", 10 * SLICES))
