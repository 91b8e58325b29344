"""The Liquid of Statefiles gives what Shopify's own library does."""

import json
import subprocess

from helpers import IMAGE, STAY, WAIT, convert, converted, shell

CASES = r"""
{{ word | upcase | append: '-x' | prepend: 1 }}
{{ word | capitalize }} {{ ' a ' | strip }}.{{ ' a ' | lstrip }}.{{ ' a ' | rstrip }}.
{{ nothing | default: 'none' }} {{ false | default: 2 }} {{ '' | default: word }}
{{ 'a-b-a' | replace: 'a', 'cc' }} {{ 'a-b-a' | replace_first: 'a', 'c' }} {{ 'a-b-a' | remove: 'a' }}
{{ 'a-b-a' | remove_first: 'a' }} {{ 'a,,b,' | split: ',' | size }} {{ 'a  b' | split: ' ' | join: '+' }}
{{ list | first }} {{ list | last }} {{ list.size }} {{ list[1] }} {{ list[-1] }} {{ list.first }} {{ list }}
{{ list | sort | join }} {{ list | uniq | join: ',' }} {{ list | reverse | concat: list | join: '' }}
{{ word | slice: 1, 3 }} {{ word | slice: -2 }} {{ list | slice: 1, 9 | join }} {{ 'héllo' | size }}
{{ 'abcdefghij' | truncate: 6 }} {{ 'abcdefghij' | truncate: 4, '' }} {{ 'abc' | truncate: 9 }}
{{ 7 | plus: 1 }} {{ '7' | minus: 9 }} {{ 7 | times: 1.5 }} {{ 7 | divided_by: 2 }} {{ -7 | divided_by: 2 }}
{{ 7 | divided_by: 2.0 }} {{ -7 | modulo: 3 }} {{ 0.1 | plus: 0.2 }} {{ 2.0 | times: 2 }} {{ -3 | abs }}
{{ 1.5 | floor }} {{ 1.2 | ceil }} {{ 2.5 | round }} {{ 2.567 | round: 2 }} {{ 1 | at_least: 3 | at_most: 2 }}
{{ 'a b&c/é' | url_encode }} {{ word | base64_encode }} {{ 'aGk=' | base64_decode }}
{% if word == 'hEllo' and 1 < 2 %}a{% elsif true %}b{% else %}c{% endif %}
{% if true or false and false %}a{% endif %}{% if false and false or true %}b{% endif %}
{% if '' %}a{% endif %}{% if 0 %}b{% endif %}{% if nothing %}c{% endif %}{% if '' == empty %}d{% endif %}
{% if list contains 'c' %}a{% endif %}{% if word contains 'll' %}b{% endif %}{% if '1' == 1 %}c{% endif %}
{% if 'a' < 'b' %}a{% endif %}{% if 2 >= 2.0 %}b{% endif %}{% if 1 != 1 %}c{% endif %}{% if nothing > 1 %}d{% endif %}
{% unless word %}a{% else %}b{% endunless %}
{% case word %}{% when 'x', 'hEllo' %}a{% when 'y' %}b{% else %}c{% endcase %}
{% for i in (1..4) %}{{ i }}{% unless forloop.last %},{% endunless %}{% endfor %}
{% for i in (1..9) reversed limit: 3 offset: 1 %}{{ i }}/{{ forloop.index0 }}/{{ forloop.rindex }} {% endfor %}.
{% for i in (1..9) %}{% if i == 2 %}{% continue %}{% elsif i > 4 %}{% break %}{% endif %}{{ i }}{% endfor %}
{% for i in nothing %}a{% else %}b{% endfor %}{% for i in list %}{% for j in (1..list.size) %}.{% endfor %}{% endfor %}
{% capture both %}{{ word }}+{{ list.size }}{% endcapture %}{{ both | size }} {{ both }}
a {%- assign n = 2 | plus: 1 -%} b {{- n -}} c{% comment %}{{ x }}{% y %}{% endcomment %}{% raw %}{% x %}{% endraw %}
""".strip().splitlines()
START = "{% assign word = 'hEllo' %}{% assign list = 'b,c,a,b' | split: ',' %}"
BY_RUBY = "puts JSON.parse(STDIN.read).map { |text| Liquid::Template.parse(text).render! }.to_json"


def test_tags_and_filters_agree_with_shopifys(tmp_path):
    texts = json.dumps([START + case for case in CASES])
    theirs = subprocess.run(
        ["ruby", "-Ku", "-rliquid", "-rjson", "-e", BY_RUBY], input=texts, text=True, capture_output=True, check=True
    )

    lines = [f'    - "{case.replace("{{", "${{")}"' for case in CASES]
    head = [START, "ApiVersion: v0.14", "Cargoes:", "- Name: a", "  Container:", "    Image: x", "    Cmd:"]
    (tmp_path / "Statefile").write_text("\n".join(head + lines))
    ours = converted("-f", str(tmp_path / "Statefile"))["Workload/a"]["spec"]["template"]["containers"][0]["args"]

    assert dict(zip(CASES, ours)) == dict(zip(CASES, json.loads(theirs.stdout)))


def test_a_rendered_file_sees_only_its_arguments_and_is_named_in_errors(tmp_path):
    part = tmp_path / "cargo.part"
    part.write_text("\n- Name: {{ name }}\n  Container:\n    Image: x:${{ hidden | default: 1 }}\n")
    loop = "{% assign hidden = 2 %}{% for i in (1..2) %}{% assign name = 'app-' | append: i %}"
    file = tmp_path / "Statefile"
    file.write_text("ApiVersion: v0.14\nCargoes:\n" + loop + "{% render 'cargo.part', name: name %}{% endfor %}")
    assert converted("-f", str(file))["Workload/app-2"]["spec"]["template"]["containers"][0]["image"] == "x:1"

    part.write_text(part.read_text() + "    Env: [${{ Envs.NONE }}]\n")
    assert b"cargo.part:5:" in convert("-f", str(file)).stderr


def test_a_loop_makes_real_containers_whose_values_stay_text(drover, tmp_path):
    (tmp_path / "Statefile").write_text(
        f"""ApiVersion: v0.14
Args:
- {{Name: names, Kind: String, Multiple: true}}
- {{Name: note, Kind: String}}
Cargoes:
{{% for name in Args.names %}}
- Name: ${{{{ name }}}}
  Container:
    Image: {IMAGE}
    Cmd: {json.dumps(STAY[1:])}
    Env:
    - NOTE=${{{{ forloop.index }}}} ${{{{ Args.note }}}}
{{% endfor %}}
"""
    )
    note = "a: [b\n- {% if %} $(HOME)"
    drover.run("apply", "-f", str(tmp_path / "Statefile"), "--set", "names=one,two", "--set", f"note={note}", *WAIT)
    assert [shell(drover, name, 'printf %s "$NOTE"') for name in ("one", "two")] == [f"1 {note}", f"2 {note}"]
