import pytest


@pytest.fixture(params=["swept", "axis"])
def solver(request):
    return request.param
