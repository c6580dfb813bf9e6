import pickle

import numpy as np
import pytest

import gpusim
from problems import BOX, CLUSTER, cluster, cotangents_for, white_noise

torch = pytest.importorskip("torch")


@pytest.fixture
def cuda(gpu):
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    return "cuda"


@pytest.fixture(params=["cpu", "gpu"])
def place(request):
    """Where the tensors are."""
    return request.getfixturevalue("cuda") if request.param == "gpu" else "cpu"


def test_autograd_gives_the_models_own_bits(place, device):
    model = gpusim.Model(BOX | {"pipeline.device": device})
    density = gpusim.torch.wrap(model)
    noise, weights = white_noise(model.noise_shape), white_noise(model.density_shape, 1)
    leaf = torch.tensor(noise.T.astype(float), device=place, requires_grad=True)
    sigma8 = torch.tensor(0.75, device=place, requires_grad=True)

    delta = density(leaf.permute(2, 1, 0), sigma8=sigma8, h=0.7)
    total = density(-leaf.permute(2, 1, 0)).sum()  # It takes the first call's place in the model.
    assert delta.device == leaf.device
    ((delta * torch.tensor(weights, device=place)).sum() + 0 * total).backward()
    expected = model.vjp(noise, weights, sigma8=0.75, h=0.7)
    np.testing.assert_array_equal(leaf.grad.cpu().numpy().T, expected["noise"])
    assert sigma8.grad.item() == np.float32(expected["sigma8"])


@pytest.mark.parametrize("names", [("displacement", "velocity"), ("velocity",)])
def test_particles_have_the_models_own_bits(names, place, device):
    config = BOX | {"pipeline.device": device, "output.times": [0.5], "time.steps": 2}
    model = gpusim.Model(config, outputs="particles")
    particles, noise = gpusim.torch.wrap(model), white_noise(model.noise_shape)
    expected = model(noise, omega_m=0.25)
    weights = {name: cotangents_for(expected)[name] for name in names}

    def loss(x, omega_m):
        seen = particles(x, omega_m=omega_m)
        return sum((seen[name] * x.new_tensor(weights[name])).sum() for name in names)

    inputs = [torch.tensor(each, device=place, requires_grad=True) for each in (noise, 0.25)]
    for name, values in particles(inputs[0], omega_m=0.25).items():
        np.testing.assert_array_equal(values.detach().cpu(), expected[name])
    found = torch.autograd.grad(loss(*inputs), inputs)
    by = model.vjp(noise, weights, omega_m=0.25)
    np.testing.assert_array_equal(found[0].cpu(), by["noise"])
    assert found[1].item() == np.float32(by["omega_m"])
    if hasattr(torch, "func"):
        mapped = torch.vmap(torch.func.grad(loss, (0, 1)))(*(x.detach()[None] for x in inputs))
        torch.testing.assert_close(tuple(each[0] for each in mapped), found)


def test_tensors_go_in_and_come_out(place, device):
    arrays = {k: torch.tensor(v, device=place, requires_grad=True) for k, v in cluster().items()}
    sim = gpusim.Simulation(CLUSTER | {"pipeline.device": device}, **arrays)
    position = torch.from_dlpack(sim.position)
    assert position.is_cuda == (device == "gpu")
    del sim
    np.testing.assert_allclose(position.cpu(), cluster()["position"], atol=1e-5)


def test_any_type_and_stride_on_the_gpu_is_converted_or_refused(cuda):
    x = torch.randperm(120, generator=torch.Generator().manual_seed(0)).reshape(40, 3).cuda() - 20
    config = CLUSTER | {"pipeline.device": "gpu"}
    kinds = torch.half, torch.bfloat16, torch.float, torch.int8, torch.int16, torch.int32
    forms = [x.to(kind) for kind in kinds] + [(x + 20).to(torch.uint8), x.T.contiguous().T]
    for form in [*forms, x.double().repeat(2, 2)[41::2, 1::2]]:
        sim = gpusim.Simulation(config, form, mass=torch.ones(1, device=cuda).expand(len(form)))
        np.testing.assert_allclose(sim.position.numpy(), form.double().cpu(), atol=1e-5)
    for form in (x > 0, x * 1j):
        with pytest.raises(gpusim.InputError, match="position: its type"):
            gpusim.Simulation(config, form)
    with pytest.raises(gpusim.InputError, match="is infinite"):
        gpusim.Simulation(config, x, (x / 0).nan_to_num(np.inf, np.inf, np.inf).half())


def test_work_on_another_stream_is_waited_for(cuda):
    model = gpusim.Model(BOX | {"pipeline.device": "gpu"})
    noise = torch.tensor(white_noise(model.noise_shape), device=cuda)
    expected, late = model(noise).numpy(), torch.zeros_like(noise)
    model(late)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        late.copy_(noise)
        delta = torch.from_dlpack(model(late))
        torch.cuda._sleep(10**8)
        copy = delta.clone()
        del delta  # Its memory must last until the copy is made.
        model(-noise)
        np.testing.assert_array_equal(copy.cpu(), expected)


def test_bfloat16_is_taken_on_the_host():
    x = torch.tensor(cluster(20)["position"] - [40, 0, -7]).bfloat16()
    np.testing.assert_allclose(gpusim.Simulation(CLUSTER, x).position, x.double(), atol=1e-5)


@pytest.fixture
def loss(place, device):
    """With its noise and sigma8."""
    model = gpusim.Model(BOX | {"pipeline.device": device})
    density = pickle.loads(pickle.dumps(gpusim.torch.wrap(model)))
    noise = torch.tensor(white_noise(model.noise_shape), device=place)
    return lambda x, s: density(x, sigma8=s).square().sum(), noise, noise.new_tensor(0.8)


def test_a_derivative_that_the_model_lacks_raises(loss):
    f, noise, sigma8 = loss
    functional, forward_ad = torch.autograd.functional, torch.autograd.forward_ad

    def forward_mode():
        with forward_ad.dual_level():
            f(noise, forward_ad.make_dual(sigma8, torch.ones_like(sigma8)))

    asks = [
        forward_mode,
        lambda: functional.hessian(lambda s: f(noise, s), sigma8),
        lambda: functional.jvp(lambda s: f(noise, s), sigma8, sigma8),
        lambda: functional.hvp(lambda x: f(x, sigma8) + x.square().sum(), noise, noise),
    ]
    if hasattr(torch, "func"):
        asks.append(lambda: torch.func.hessian(f, 1)(noise, sigma8))
        asks.append(lambda: torch.func.grad(torch.func.grad(f, 1), 1)(noise, sigma8))
    for ask in asks:
        with pytest.raises(RuntimeError, match="a gpusim model has no"):
            ask()


@pytest.mark.skipif(not hasattr(torch, "func"), reason="it needs PyTorch 2")
def test_func_and_vmap_give_autograds_gradients(loss):
    f, noise, sigma8 = loss
    noises, sigmas = torch.stack([noise, -noise], dim=1), torch.stack([sigma8, sigma8 / 2])
    by_noises, by_sigmas = torch.vmap(torch.func.grad(f, (0, 1)), (1, 0))(noises, sigmas)
    for member in range(2):
        inputs = [each.clone().requires_grad_() for each in (noises[:, member], sigmas[member])]
        expected = torch.autograd.grad(f(*inputs), inputs)
        torch.testing.assert_close((by_noises[member], by_sigmas[member]), expected)
        torch.testing.assert_close(torch.func.jacrev(f, (0, 1))(*inputs), expected)
    by_both = torch.func.grad(lambda x: torch.vmap(f, (1, 0))(x, sigmas).sum())(noises)
    torch.testing.assert_close(by_both.transpose(0, 1), by_noises)
    with pytest.raises(ValueError, match="empty batch"):
        torch.vmap(f, (1, 0))(noises[:, :0], sigmas[:0])
