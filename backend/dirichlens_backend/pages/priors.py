"""The priors page: what alpha and a kernel mean, before any data."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse

from dirichlens.figures import alpha_priors, function_priors, prior_draws
from dirichlens.gp.regression import Kernel
from dirichlens_backend.pages.rendering import figure_response, render

router = APIRouter()

MOST_GUESTS = 1000
MOST_POINTS = 60

Alpha = Annotated[float, Query(ge=0.1, le=100)]
Seed = Annotated[int, Query(ge=0, lt=2**63)]
Coordinates = Annotated[list[float], Query(default_factory=list, max_length=MOST_POINTS)]


def _kernel(
    shape: Literal["rbf", "matern52", "matern32", "exponential"] = "rbf",
    lengthscale: Annotated[float, Query(ge=0.01, le=100)] = 1,
) -> Kernel:
    return Kernel(shape=shape, lengthscale=lengthscale)


ChosenKernel = Annotated[Kernel, Depends(_kernel)]


@router.get("/priors")
def priors_page(request: Request) -> HTMLResponse:
    return render(request, "priors.html", most_guests=MOST_GUESTS, most_points=MOST_POINTS)


@router.get("/ui/priors/arrivals")
def arrivals(alpha: Alpha, seed: Seed = 0) -> dict[str, list[int]]:
    return prior_draws.arrivals(MOST_GUESTS, alpha, seed)._asdict()


@router.get("/ui/priors/growth")
def growth(guests: Annotated[int, Query(ge=1, le=MOST_GUESTS)], alpha: Alpha, seed: Seed = 0) -> Response:
    # The axis grows in a few steps: the first guests can be seen, and it does not move at each arrival.
    capacity = next(step for step in (20, 100, MOST_GUESTS) if guests <= step)
    return figure_response(alpha_priors.growth_figure(guests, alpha, seed, capacity=capacity))


@router.get("/ui/priors/sticks")
def sticks(alpha: Alpha, seed: Seed = 0) -> Response:
    return figure_response(alpha_priors.sticks_figure(alpha, seed))


@router.get("/ui/priors/triangle")
def triangle(alpha: Alpha, seed: Seed = 0) -> Response:
    return figure_response(alpha_priors.triangle_figure(alpha, seed))


@router.get("/ui/priors/functions")
def functions(
    kernel: ChosenKernel,
    x: Coordinates,
    y: Coordinates,
    noise: Annotated[float, Query(ge=0, le=10)] = 0.1,
    seed: Seed = 0,
) -> Response:
    return figure_response(function_priors.functions_figure(kernel, seed, x=x, y=y, noise=noise))


@router.get("/ui/priors/composed-line")
def composed_line(kernel: ChosenKernel, seed: Seed = 0) -> Response:
    return figure_response(function_priors.composed_line_figure(kernel, seed))


@router.get("/ui/priors/composed-plane")
def composed_plane(kernel: ChosenKernel, seed: Seed = 0) -> Response:
    return figure_response(function_priors.composed_plane_figure(kernel, seed))
