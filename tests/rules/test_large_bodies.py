import base64
import json
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recado.domain.media import uploads
from recado.domain.refusal import Refusal
from recado.scheduler_api.workers import json_bodies

seeded = settings(derandomize=True, deadline=None, max_examples=500)


def decoded(source, step):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(uploads, "_CHARACTERS_PER_STEP", step)
        uploads.decode_into(file := BytesIO(), source, "media")
    return file.getvalue()


@seeded
@given(st.text("AQg/= \n!", max_size=20), st.integers(1, 9))
def test_base64_in_steps_is_read_as_it_would_be_whole(source, step):
    try:
        expected = base64.b64decode("".join(source.split()), validate=True)
    except ValueError:
        with pytest.raises(Refusal, match="base64"):
            decoded(source, step)
    else:
        assert decoded(source, step) == expected


@seeded
@given(
    st.binary(max_size=200), st.integers(1, 100), st.sampled_from(["", "data:image/png;base64,"])
)
def test_a_file_comes_back_from_its_base64(content, step, header):
    assert decoded(header + base64.encodebytes(content).decode(), step) == content


@pytest.mark.parametrize(
    "large",
    [
        {"media": base64.encodebytes(bytes(range(256)) * 9000).decode()},
        {"recipients": [{"number": n, "nome": "João", "a": [1.5, None]} for n in range(50)]},
    ],
    ids=["file", "list"],
)
def test_a_body_has_the_same_fingerprint_whether_or_not_it_went_through_the_disk(large, tmp_path):
    whole = {"zone": {"b": 1, "a": "é"}, **large, "caption": "Olá"}
    (body := tmp_path / "body").write_text(json.dumps(whole))
    small, taken_out, _ = json_bodies.shrink(body)
    assert len(small) < 200
    shrunk = json_bodies.fingerprint_of_shrunk(
        "/path", None, fields=json.loads(small), body=body, taken_out=taken_out
    )
    assert shrunk == json_bodies.fingerprint("/path", None, whole)
