"""The example job on a real Spark with two executor processes. `make test-spark` runs this."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))

import shop
from test_group import DIFFERENT, SAME, crash_in, records
from tools import ROOT, UNSTACK, unstack, write

SPARK = Path(os.environ["SPARK"])


def comparable(group):
    return group | {member: sorted(map(str, group[member])) for member in ("inputs", "versions", "places")}


def lines_in(folder):
    return [json.loads(line) for part in sorted(folder.glob("part-*")) for line in part.read_text().splitlines()]


def test_two_executors_give_one_processs_groups(tmp_path):
    builds, store = [shop.library(), shop.older(), shop.library(shop.ARM)], tmp_path / "the store"
    unstack("store", "add", "--store", store, *builds)
    logs = [crash_in(path, call.symbol) for path in builds for call in shop.calls(path)]
    logs += [log for pair in [*SAME.values(), *DIFFERENT.values()] for log in pair] + ["no stack"]
    logs = [log.replace(shop.BANNER, f"{shop.BANNER}App version: '{n % 3}'\n") for n, log in enumerate(logs * 200)]
    source = write(tmp_path / "records.jsonl", records(*logs))
    alone = json.loads(unstack("group", "--jsonl", "-s", store, source).out)

    home = next(SPARK.glob("lib/python3*/site-packages/pyspark"))
    settings = {"PYSPARK_PYTHON": str(SPARK / "bin/python"), "SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1"}
    settings |= {"SPARK_SCALA_VERSION": "2.13", "SPARK_LOCAL_HOSTNAME": "127.0.0.1"}
    cluster = ["--master", "local-cluster[2,1,1024]", "--conf", "spark.ui.enabled=false"]
    cluster += ["--conf", "spark.scheduler.minRegisteredResourcesRatio=1", "--conf", "spark.cores.max=2"]
    job = [ROOT / "examples/spark/group_crashes.py", source, tmp_path / "out", "--store", store, "--unstack", UNSTACK]
    done = subprocess.run(
        [home / "bin/spark-submit", *cluster, *job, "--partitions", "8"],
        env=os.environ | settings,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    assert len(set(re.findall(r"Finished task .* in stage 0\.0 .*\(executor (\d+)\)", done.stderr))) == 2
    assert len(alone["groups"]) > 20
    assert list(map(comparable, lines_in(tmp_path / "out/groups"))) == list(map(comparable, alone["groups"]))
    assert [error["id"] for error in lines_in(tmp_path / "out/errors")] == [error["id"] for error in alone["errors"]]
