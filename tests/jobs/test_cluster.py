"""Real worker processes, on loopback, give the local run's results."""

from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import graphvision
from graphvision import NodeError, RunOptions
from jobs.support import PLUGIN, SPOTS, contents, picture
from scenes import disc, noisy

pytestmark = pytest.mark.filterwarnings("ignore:saturated")


@pytest.fixture(scope="module")
def trap(tmp_path_factory):
    return tmp_path_factory.mktemp("cluster") / "trap"


@pytest.fixture(scope="module")
def client(trap):
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    workers = {"n_workers": 2, "threads_per_worker": 1, "worker_dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"temporary-directory": str(trap.parent)}),
        dask.config.set({"distributed.comm.timeouts.connect": "5s"}),  # to a killed worker
        LocalCluster(**loopback, **workers, env={"TRAP": str(trap)}) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def assert_same(results, expected):
    assert results.keys() == expected.keys()
    for name, value in results.items():
        np.testing.assert_array_equal(value, expected[name], strict=True, err_msg=name)


def test_tiles_of_one_image_while_a_worker_is_killed(spots, client, trap):
    pixels, calls = picture(0, (90, 120)), []
    pixels[45, 75] = 255
    trap.write_text("SIGKILL")
    options = RunOptions(tile=30, client=client, observe=lambda names, *_: calls.extend(names))
    assert_same(spots.run(options, image=pixels), spots.run(image=pixels))
    assert (trap.exists(), calls.count("smooth")) == (False, 12)


def test_files_while_a_worker_is_killed(command, plate, client, trap):
    plate[1].write_text("no picture")
    trap.write_text("SIGKILL")
    status, printed = command("plate", "-o", "out", "--cluster", client.scheduler.address)
    assert (status, ", 1 failed" in printed.err, trap.exists()) == (1, True, False)
    command("plate", "-o", "clean")
    assert contents("out") == contents("clean")
    assert not any(Path("out").glob(".*"))


def test_a_file_that_always_kills_its_worker_fails_alone(plate, client, monkeypatch):
    monkeypatch.setattr(client.cluster.scheduler, "allowed_failures", 0)  # fewer restarts
    Path("mine.py").write_text(
        PLUGIN.read_text().replace("        trip()", "        os.kill(os.getpid(), signal.SIGKILL)")
    )
    graphvision.load_plugin("mine.py")
    client.wait_for_workers(2)
    files = [plate[3], *plate[:3], *plate[4:]]
    summary = graphvision.run_files(
        graphvision.load(SPOTS), files, "out", RunOptions(client=client)
    )
    monkeypatch.undo()
    client.wait_for_workers(2)
    assert len(summary.done) + len(summary.skipped) == 5  # a finished file may be sent again
    assert ["3.png: it killed each worker" in failure for failure in summary.failures] == [True]


def test_workers_that_cannot_see_the_folder_get_blocks(command, plate, client, monkeypatch):
    monkeypatch.setattr(Path, "touch", lambda _: None)  # the mark that they look for
    assert command(*plate[:2], "-o", "out", "--cluster", client.scheduler.address)[0] == 0
    command(*plate[:2], "-o", "clean")
    assert contents("out") == contents("clean")


def test_a_plug_ins_neighbour_and_its_errors_travel(client):
    Path("neighbour.py").write_text("def refuse():\n    raise ValueError('not this one')\n")
    Path("mine.py").write_text(
        "import neighbour\nfrom graphvision import Image, Map, node\n"
        "@node(halo=0)\ndef fussy(image: Image) -> Map:\n    neighbour.refuse()\n"
    )
    graphvision.load_plugin("mine.py")
    pipeline = graphvision.from_yaml(
        "version: 1\ninputs: {image: Image}\nnodes: {a: {use: fussy, image: image}}\n"
        "outputs: {a: a}"
    )
    with pytest.raises(NodeError, match=r"a \(pipeline:3\): ValueError: not this one"):
        pipeline.run(RunOptions(client=client), image=picture(0))


def test_a_dask_array_on_the_cluster(spots, client):
    lazy = client.persist(da.from_array(picture(0), (25, 20)))
    (results,) = dask.compute(spots.run(image=lazy), scheduler=client)
    assert_same(results, spots.run(image=picture(0)))


IMAGES = {
    "grey": (picture(0), (13, 50)),
    "chunks thinner than the halo": (picture(0, (9, 12)), (2, 5)),
    "stack": (picture(0, (2, 1, 40, 50)), (1, 1, 20, 30)),
    "colour and alpha": (picture(0, (40, 50, 4)), (20, 30, 2)),
    "masked": (np.ma.masked_less(picture(0), 2), (20, 30)),
}


@pytest.mark.parametrize("kind", IMAGES)
def test_a_dask_array_gives_lazy_results(spots, kind):
    pixels, chunks = IMAGES[kind]
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed too early")):
        lazy = spots.run(image=da.from_array(pixels, chunks))
    assert all(isinstance(lazy[name], da.Array) for name in ("smooth", "bright", "labels"))
    assert_same(dask.compute(lazy)[0], spots.run(image=pixels))


def test_a_part_of_a_lazy_result_reads_only_chunks_near_it(spots):
    read = set()

    def noted(chunk, block_id):
        read.add(block_id)
        return chunk

    image = da.from_array(picture(0, (60, 60)), 10).map_blocks(noted, meta=picture(0, (0, 0)))
    spots.run(image=image)["smooth"][-5:, -5:].compute()
    assert read == {(0, 0), (4, 4), (4, 5), (5, 4), (5, 5)}  # the first is the sample


def test_a_shipped_pipeline_on_grey_saved_as_rgb():
    pipeline, grey = graphvision.load("sher1987"), noisy(disc()[0], 8)
    lazy = pipeline.run(image=da.from_array(np.dstack([grey] * 3), 40))
    assert_same(dask.compute(lazy)[0], pipeline.run(image=grey))
