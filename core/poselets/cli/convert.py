"""`poselets convert`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from poselets.cli.common import Images


class Target(StrEnum):
    COCO = "coco"
    PROJECT = "project"


def convert(
    source: Annotated[Path, typer.Argument(metavar="SRC", help="A project or data set.")],
    target: Annotated[Path, typer.Argument(metavar="DST", help="The file to write.")],
    to: Annotated[Target, typer.Option(help="The format to write.", case_sensitive=False)],
    images: Images = None,
    force: Annotated[bool, typer.Option("--force", help="Replace DST if it exists.")] = False,
    complete_only: Annotated[
        bool, typer.Option("--complete-only", help="Leave unfinished photos out of a COCO file.")
    ] = False,
    unfinished: Annotated[
        bool, typer.Option("--unfinished", help="SRC does not label every object: mark no photo complete.")
    ] = False,
) -> None:
    """Convert labels to COCO, or to a project."""
    from poselets.formats import export

    written = export.convert(
        source, target, to, images=images, force=force, complete_only=complete_only, unfinished=unfinished
    )
    typer.echo(f"Wrote {target} ({written})")
