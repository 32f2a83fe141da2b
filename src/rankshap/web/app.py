"""The routes. Pages are empty shells that cost no ranker call; their scripts ask under /api."""

from collections.abc import Awaitable, Callable
from functools import partial
from http import HTTPStatus
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from rankshap.web.guard import Guard, Keys
from rankshap.web.jobs import Job, Jobs, Part, Streamed
from rankshap.web.pages import Pages, address_of, saved_page
from rankshap.web.questions import LIMITS, Listing, PairQuestion, Paste, Question, Screen
from rankshap.web.workbench import Workbench

Body = TypeVar("Body", bound=BaseModel)


def make_app(workbench: Workbench, pages: Pages, keys: Keys, jobs: Jobs) -> Starlette:
    def spent() -> Part:
        return {"requests": workbench.spending.used} if workbench.spending else {}

    def streaming(model: type[Body], answer: Callable[[Body, Job], None]) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            body = model.model_validate_json(await request.body())
            return Streamed(partial(answer, body), jobs, spent)

        return endpoint

    def paste(pasted: Paste, job: Job) -> None:
        job.send({"address": address_of(pasted=workbench.catalogue.paste(pasted))})

    def save(screen: Screen, job: Job) -> None:
        job.send({"page": saved_page(screen)})

    def live(request: Request) -> Response:
        if Listing.model_fields.keys().isdisjoint(request.query_params):
            return RedirectResponse("/")
        typed = request.query_params.get("search")
        if typed is not None and (query_id := workbench.catalogue.id_of(typed)) is not None:
            return RedirectResponse(address_of(id=query_id))
        return HTMLResponse(pages.live(request.query_params.get("id")))

    routes = [
        Route("/", lambda _: HTMLResponse(pages.home())),
        Route("/new", lambda _: HTMLResponse(pages.start())),
        Route("/live", live),
        Route("/api/paste", streaming(Paste, paste), methods=["POST"]),
        Route("/api/rank", streaming(Question, workbench.rank), methods=["POST"]),
        Route("/api/explain", streaming(Question, workbench.explain), methods=["POST"]),
        Route("/api/compare", streaming(PairQuestion, workbench.compare), methods=["POST"]),
        Route("/api/swap", streaming(PairQuestion, workbench.swap), methods=["POST"]),
        Route("/api/save", streaming(Screen, save), methods=["POST"]),
    ]
    return Starlette(
        routes=routes,
        middleware=[Middleware(Guard, keys=keys)],
        exception_handlers={ValidationError: _invalid},
        max_body_size=LIMITS["bytes in a request"],
    )


def _invalid(request: Request, error: Exception) -> Response:
    assert isinstance(error, ValidationError)
    first = error.errors(include_url=False, include_input=False)[0]
    place = ", ".join(step for step in first["loc"] if isinstance(step, str) and step.isidentifier())
    where = f" ({place:.200})" if place else ""
    return PlainTextResponse(f"The server cannot take this{where}. {first['msg']}.", HTTPStatus.UNPROCESSABLE_ENTITY)
