"""Drives a rackvane server with ncclient: scenarios.py SCENARIO HOST:PORT OUTPUT-FOLDER [ARGUMENT...]"""

import pathlib
import sys
import time

import paramiko
from lxml import etree
from ncclient import manager
from ncclient.operations import RPCError

BASE = "urn:ietf:params:xml:ns:netconf:base:1.0"
scenario, address, folder, *arguments = sys.argv[1:]


def connect(user="admin", key=None, server=address):
    host, port = server.split(":")
    return manager.connect(
        host=host, port=int(port), username=user, password=None if key else "example", key_filename=key,
        hostkey_verify=False, allow_agent=False, look_for_keys=False, timeout=60, manager_params={"timeout": 60},
    )


def texts(element, *names):
    return [found.text for found in element.iterfind(".//" + "/".join("{*}" + name for name in names))]


def save(name, elements):
    pathlib.Path(folder, name).write_bytes(b"".join(etree.tostring(element) for element in elements))


def get(session, subtree):
    return session.get(("subtree", subtree)).data


def edit(session, content, **options):
    return session.edit_config(f'<config xmlns="{BASE}" xmlns:nc="{BASE}">{content}</config>', target="running", **options)


def refused(tag, call, *args):
    try:
        call(*args)
    except RPCError as error:
        assert error.tag == tag, (tag, error.tag, error.message)
        return error
    raise AssertionError(f"no {tag} for {args}")


def until(check):
    deadline = time.monotonic() + 60
    while not check():
        assert time.monotonic() < deadline, "still not so after a minute"
        time.sleep(0.05)


def compute(leaves, operation="merge"):
    return f'<compute xmlns="urn:rackvane:compute"><config nc:operation="{operation}">{leaves}</config></compute>'


def operations(key):
    admin, other, reader = connect(key=key), connect(), connect("nms")
    learn_the_model(reader)

    def configured():
        return {etree.QName(leaf).localname: leaf.text for leaf in reader.get_config("running", ("subtree", "<compute/>")).data.iterfind("*/*/*")}

    remote = get(reader, '<compute xmlns="urn:rackvane:compute"><remote><system-name/></remote></compute>')
    assert texts(remote, "system-name") == ['</name><gpu a="é東">&]]>]]>\ufffd\ufffd[2J'], texts(remote, "system-name")
    save("filtered.xml", remote)

    assert texts(get(reader, "<netconf><streams/></netconf>"), "stream", "name") == ["NETCONF"]
    reader.create_subscription(("subtree", '<state-changed xmlns="urn:rackvane:compute"/>'), stream_name="NETCONF")
    edit(admin, compute("<offer>false</offer><graphics-max>1600</graphics-max>", "create"), error_option="rollback-on-error")
    event = reader.take_notification(timeout=60).notification_ele
    assert texts(event, "state-changed", "state") == ["reserved"], etree.tostring(event)
    save("notification.xml", [event])
    save("operational.xml", get(reader, "<compute/>"))
    save("get-config.xml", reader.get_config("running").data)

    refused("data-exists", edit, admin, compute("<offer>true</offer>", "create"))
    refused("invalid-value", edit, admin, compute("<offer>true</offer><graphics-max>many</graphics-max>"))
    refused("unknown-element", edit, admin, compute("<offer>true</offer><colour>red</colour>"))
    refused("access-denied", edit, reader, compute("<offer>true</offer>"))
    refused("operation-not-supported", admin.dispatch, etree.Element("reboot"))
    refused("invalid-value", admin.delete_config, "running")
    assert configured() == {"offer": "false", "graphics-max": "1600"}, configured()

    admin.lock("running")
    assert f">{admin.session_id}<" in refused("lock-denied", other.lock, "running").info
    refused("in-use", edit, other, compute("<offer>true</offer>"))
    everything = reader.get().data
    assert texts(everything, "locked-by-session") == [admin.session_id] and not texts(everything, "networks")
    save("get.xml", everything)
    admin.copy_config(f'<source xmlns="{BASE}" xmlns:nc="{BASE}"><config>{compute("<offer>true</offer>")}</config></source>', "running")
    assert configured() == {"offer": "true"}, configured()
    admin.unlock("running")

    other.lock("running")
    refused("access-denied", reader.kill_session, other.session_id)
    refused("invalid-value", admin.kill_session, admin.session_id)
    admin.kill_session(other.session_id)
    admin.lock("running")
    until(lambda: not other.connected)
    admin.close_session()

    with connect() as last:
        edit(last, compute("", "delete"))
    assert configured() == {}, configured()


def learn_the_model(session):
    library = get(session, '<modules-state xmlns="urn:ietf:params:xml:ns:yang:ietf-yang-library"/>')
    assert any(c.endswith("module-set-id=" + texts(library, "module-set-id")[0]) for c in session.server_capabilities)
    assert texts(get(session, "<netconf-state><schemas/></netconf-state>"), "identifier") == texts(library, "name")
    for name, revision in zip(texts(library, "name"), texts(library, "revision")):
        pathlib.Path(folder, f"{name}@{revision}.yang").write_text(session.get_schema(name, revision, "yang").data, "utf-8")
    refused("invalid-value", session.get_schema, "rackvane-compute", "1999-01-01")


def networks():
    with connect("nms") as session:
        view = get(session, '<networks xmlns="urn:ietf:params:xml:ns:yang:ietf-network"/>')
        assert texts(view, "network-id") == ["east", "west", "rackvane:joined"], texts(view, "network-id")
        assert [len(texts(network, "link-id")) for network in view[0]] == [2, 0, 6]
        save("networks.xml", view)
        save("get.xml", session.get().data)
        assert not texts(session.get_config("running").data, "networks")


def pool(host_address):
    def request(operation, name, count):
        leaves = f"<id>{name}</id><host>gpu01</host><kind>ai</kind><count>{count}</count>"
        edit(session, f'<pool xmlns="urn:rackvane:pool"><request nc:operation="{operation}">{leaves}</request></pool>')

    def entities(state):
        return texts(get(session, f"<pool><entity><state>{state}</state><guid/></entity></pool>"), "guid")

    def attached():
        return texts(get(host, "<pool><attachment><state>active</state></attachment></pool>"), "attachment")

    with connect() as session, connect("nms", server=host_address) as host:
        request("create", "job", 2)
        until(lambda: len(entities("active")) == 2)
        assert len(attached()) == 2
        save("collector.xml", session.get().data)
        everything = host.get().data
        assert texts(everything, "registration") and not texts(everything, "token")
        save("host.xml", everything)

        request("merge", "job", 2)
        refused("data-exists", request, "create", "job", 2)
        assert refused("operation-failed", request, "merge", "job", 1).app_tag == "conflict"
        assert refused("resource-denied", request, "create", "greedy", 2).app_tag == "exhausted"
        assert texts(session.get_config("running").data, "request", "id") == ["job"]

        def generations():
            return texts(get(session, "<pool><entity><state>active</state><generation/></entity></pool>"), "generation")

        before, saved = generations(), etree.tostring(session.get_config("running").data[0]).decode()
        edit(session, saved, default_operation="replace")
        assert len(before) == 2 and generations() == before, "writing the configuration back disturbed its entities"

        request("delete", "job", 2)
        until(lambda: len(entities("free")) == 3)
        assert not attached()
        request("create", "job", 2)
        edit(session, "", default_operation="replace")
        until(lambda: len(entities("free")) == 3)
        refused("data-missing", request, "delete", "job", 2)


def findings():
    """Each edit makes the test change its findings."""
    with connect() as admin, connect("nms") as reader:
        reader.create_subscription()
        for name, severity in ("finding-raised", "warning"), ("finding-raised", "critical"), ("finding-cleared", "critical"):
            edit(admin, compute("<offer>true</offer>"))
            event = reader.take_notification(timeout=60).notification_ele
            told = [texts(event, name, leaf) for leaf in ("kind", "severity", "node-name", "port")]
            assert told == [["flapping"], [severity], ["gpu01"], ["eth0"]], etree.tostring(event)
            save(name + ".xml", [event])
            if name == "finding-raised":
                save("operational.xml", get(reader, "<topology/>"))


def large(nodes):
    with connect("nms") as session:
        assert texts(get(session, "<topology/>"), "name") == ["東" * 200] * int(nodes)


def slow():
    """Has the server's hello read before the client's is sent, as happens on a busy machine."""
    paramiko.Channel.send_ready = lambda _: time.sleep(0.3) or True
    with connect("nms") as session:
        assert texts(get(session, "<compute><local/></compute>"), "name") == ["gpu01"]


scenarios = operations, networks, pool, findings, large, slow
{each.__name__: each for each in scenarios}[scenario](*arguments)
