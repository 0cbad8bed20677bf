"""The tasks of speed.py, from Python. Each prepares, yields, and then does what is timed."""

from contextlib import closing
from functools import cache, partialmethod

import numpy as np
from msgspec.structs import replace

import poselets
from poselets import assist, formats
from poselets.labels import default_category
from poselets.media import PhotoFile, VideoFrame
from poselets.models.batch import find_targets
from poselets.models.poselet import detect_all
from poselets.models.scene.kind import SCENES
from poselets.project import Choice
from poselets.tracking import find_suspects
from rigs.timing import timed
from rigs.videos import open_tracks

detector_of = cache(poselets.Detector)


class Runner:
    def __call__(self, trial):
        self.task, _, self.folder, self.labels, self.out = trial
        self.images = self.folder / "images"
        next(steps := getattr(self, f"time_{self.task.name.replace('-', '_')}")())
        return timed(list, steps)[0], 0

    @property
    def detector(self):
        return detector_of(self.task.model)

    @property
    def features(self):
        return self.detector.model.extractor.name

    def time_open(self):
        yield
        with closing(formats.open_project(self.labels)) as project:
            project.source(next(iter(project.names))).read()

    time_open_sleap = time_open

    def time_browse(self):
        with closing(formats.open_project(self.labels)) as project:
            yield
            for photo_id in list(project.names)[1:51]:
                assert project.photo(photo_id).instances
                project.source(photo_id).read()

    def time_import(self):
        with closing(formats.open_project(self.images)) as project:
            yield
            project.apply(formats.plan_import(project, self.labels).edit({}))

    def export(self, to, name):
        with closing(formats.open_project(self.labels)) as project:
            yield
            poselets.write_dataset(project.dataset(), self.out / name, to)

    time_yolo, time_sleap = (
        partialmethod(export, "yolo", "yolo"),
        partialmethod(export, "sleap", "labels.slp"),
    )

    def time_share(self):
        with closing(formats.open_project(self.labels)) as project:
            yield
            formats.write_share(project, list(project.names), self.out / "share")

    def time_merge(self):
        with closing(formats.open_project(self.labels)) as project:
            yield
            merge = formats.plan_import(project, self.folder / "copy.poselets")
            project.apply(merge.edit({each.key: Choice.THEIRS for each in merge.conflicts}))

    def time_check(self):
        dataset = poselets.read_dataset(self.labels)
        yield
        poselets.check_labels(dataset)

    def time_open_video(self):
        yield
        VideoFrame(self.labels, 0).read()

    def time_suggest(self):
        VideoFrame(self.labels, 0).read()
        yield
        assert assist.suggest_frames(self.labels, 20)

    def time_suspects(self):
        with open_tracks(self.folder) as file:
            yield
            assert find_suspects(file)

    def export_tracks(self, name):
        with open_tracks(self.folder) as file:
            yield
            poselets.write_tracks(file, self.out / name)

    time_tracks_to_csv = partialmethod(export_tracks, "tracks.csv")
    time_tracks_to_h5 = partialmethod(export_tracks, "tracks.h5")

    def time_tracks_to_mp4(self):
        with open_tracks(self.folder) as file:
            yield
            poselets.draw_tracks(file, self.labels, self.out / "tracks.mp4")

    def import_tracks(self, name):
        VideoFrame(self.labels, 0).read()
        yield
        poselets.import_tracks(self.folder / name, self.out / "video.tracks", self.labels).close()

    time_tracks_from_csv = partialmethod(import_tracks, "tracks.csv")
    time_tracks_from_h5 = partialmethod(import_tracks, "tracks.h5")

    def time_scenes(self):
        faces = poselets.SceneDetector()
        yield
        self.write(SCENES.detect(faces, find_targets(self.images, faces.model.layout)))

    def time_load(self):
        yield
        self.detector.trace(next(self.images.iterdir()))

    def time_complete(self):
        dataset, detector = poselets.read_dataset(self.labels), self.detector
        image, placed = dataset.source(dataset.photos[0]).read(), np.zeros((17, 3))
        placed[:2] = (320, 120, 2), (330, 110, 2)
        yield
        known = np.array([each.points for photo in dataset.photos[:150] for each in photo.instances])
        skeleton, evidence = dataset.categories[0].skeleton, assist.PhotoEvidence.of(image, detector)
        assert (
            assist.PoseCompleter(skeleton, image.shape[1::-1], known, evidence).complete(placed) is not None
        )

    def time_detect(self, masks=None):
        yield
        self.write(
            detect_all(self.detector, find_targets(self.images, self.detector.model.info), masks=masks)
        )

    time_segment = partialmethod(time_detect, "refined")

    def write(self, found):
        formats.write_results([record for photo in found for record in photo], self.out / "results.json")

    def time_propose(self):
        yield
        proposer = assist.Proposer(self.detector, default_category())
        assert list(proposer.propose_all([PhotoFile(each) for each in sorted(self.images.iterdir())]))

    def time_evaluate(self):
        yield
        poselets.evaluate(self.detector, poselets.read_dataset(self.labels))

    def time_update(self):
        yield
        poselets.update_model(self.detector.model, poselets.read_dataset(self.labels))

    def time_track(self):
        yield
        with poselets.track_video(self.labels, self.out / "video.tracks", self.detector) as file:
            assert file.tracks_in()

    def time_sam(self):
        dataset = poselets.read_dataset(self.labels)
        yield
        for photo in dataset.photos:
            assert assist.SamMasker(dataset.source(photo).read()).start(photo.instances[0])

    def time_learn(self):
        dataset, features = poselets.read_dataset(self.labels), self.features
        examples = [
            assist.PoseExample(dataset.source(p), each) for p in dataset.photos for each in p.instances
        ]
        yield
        assist.fit_pose_estimator(examples, dataset.categories[0].skeleton, features)

    time_learn_deep = time_learn

    def time_train(self):
        settings = replace(
            poselets.Settings.preset("quick"), poselets=8, candidates=16, features=self.features
        )
        yield
        poselets.save_model(
            poselets.train([poselets.read_dataset(self.labels)], settings), self.out / "model.npz"
        )

    time_train_deep = time_train
