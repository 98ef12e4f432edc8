"""Serve frames, as previews or at full resolution, and the video files of clips."""

import threading
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path

import cv2
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from lls48.errors import InputError
from lls48.frames.image_io import RgbImage, resize_image
from lls48.frames.resize import ResizeSpec
from lls48.utils.parallel import get_cpu_count
from lls48.utils.paths import has_image_extension
from lls48_annotation_app.storage.dataset_view import load_unlabeled_dataset
from lls48_annotation_app.storage.frames import find_video_file, is_frame_hidden
from lls48_annotation_app.storage.project import Project

PREVIEW_WIDTH = 960
PREVIEW_JPEG_QUALITY = 88
MAX_CACHED_PREVIEWS = 1000
"""At about 100 kB each. The cache is in memory, so that no copy of a frame is left on a disk."""
MAX_SQLITE_INTEGER = 2**63 - 1


def create_routes(project: Project) -> list[Route]:
    """Return the routes `/frames/<row ID>`, with the optional query `?full`, and `/videos/<ID>`."""
    with project.begin_read() as db:
        images = load_unlabeled_dataset(db).images
    # More concurrent decodes than CPUs would only delay the frames that were requested first.
    decode_semaphore = threading.Semaphore(get_cpu_count())

    @lru_cache(MAX_CACHED_PREVIEWS)
    def encode_preview(row_index: int) -> bytes:
        with decode_semaphore:
            image = images[row_index]
            height, width = image.shape[:2]
            if width > PREVIEW_WIDTH:
                preview_height = max(1, round(PREVIEW_WIDTH / width * height))
                image = resize_image(image, ResizeSpec(preview_height, PREVIEW_WIDTH, "area"))
            return _encode_image(image, ".jpg", cv2.IMWRITE_JPEG_QUALITY, PREVIEW_JPEG_QUALITY)

    def serve_frame(request: Request) -> Response:
        row_id = request.path_params["row_id"]
        row_index = row_id - 1
        with project.begin_read() as db:
            if not 0 <= row_index < len(images) or is_frame_hidden(db, row_id):
                return Response(status_code=HTTPStatus.NOT_FOUND)
        path = Path(images.root, images.paths[row_index])
        try:
            if "full" not in request.query_params:
                return Response(encode_preview(row_index), media_type="image/jpeg")
            if has_image_extension(path) and path.is_file():
                return FileResponse(path)
            return Response(_encode_image(images[row_index], ".png"), media_type="image/png")
        except InputError:  # The image is missing or corrupt.
            return Response(status_code=HTTPStatus.NOT_FOUND)

    def serve_video(request: Request) -> Response:
        clip_id = min(request.path_params["clip_id"], MAX_SQLITE_INTEGER)
        with project.begin_read() as db:
            path = find_video_file(db, clip_id)
        return FileResponse(path) if path else Response(status_code=HTTPStatus.NOT_FOUND)

    return [
        Route("/frames/{row_id:int}", serve_frame),
        Route("/videos/{clip_id:int}", serve_video),
    ]


def _encode_image(image: RgbImage, extension: str, *encoder_options: int) -> bytes:
    _, buffer = cv2.imencode(extension, cv2.cvtColor(image, cv2.COLOR_RGB2BGR), encoder_options)
    return buffer.tobytes()
