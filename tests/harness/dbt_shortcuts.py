"""Spares the dbt in the test process work that it has done before, or whose result no test reads.

Each shortcut leaves what dbt parses, compiles and sends to the warehouse as it is. They follow the private
parts of the pinned dbt, so the version matrix runs without them.
"""

import dataclasses
import functools
from pathlib import Path

import jinja2
import parsedatetime
from dbt.clients import jinja_static
from dbt.clients.jinja import MacroGenerator
from dbt.context.macros import MacroNamespaceBuilder
from dbt.contracts.files import ParseFileType
from dbt.contracts.graph.manifest import Manifest
from dbt.flags import get_flags
from dbt.parser import read_files
from dbt.parser.base import RelationUpdate
from dbt.parser.macros import MacroParser
from dbt_common.behavior_flags import BehaviorFlagRendered
from dbt_common.clients.jinja import MacroFuzzEnvironment
from dbt_common.dataclass_schema import dbtClassMixin
from dbt_common.events.base_types import BaseEvent, EventLevel
from dbt_common.events.event_manager import EventManager

# The packages of dbt's own macros, of which there are some 500, by adapter.
_BUILT_IN = {"duckdb": ("dbt", "dbt_duckdb"), "snowflake": ("dbt", "dbt_snowflake")}
_BUILT_IN_PACKAGES = {package for packages in _BUILT_IN.values() for package in packages}
# A `dbt` program cannot read a parse cache that starts with this, so it parses afresh.
_INCOMPLETE = b"without dbt's own macros\n"


def install():
    _parse_built_in_macros_once()
    _bind_built_in_macros_directly()
    _prepare_naming_only_for_a_node()
    _compile_each_template_once()
    _validate_each_config_once()
    _drop_debug_events()
    _write_only_manifests_that_are_read()
    # dbt reads the source of the whole call stack, pytest's included, only to say where a flag was defined.
    BehaviorFlagRendered._default_source = lambda _: "dbt"
    # dbt makes a table of date words for the result of each query.
    parsedatetime.Constants = functools.cache(parsedatetime.Constants)


def _parse_built_in_macros_once():
    """They are kept here, and left out of each project's parse cache."""
    files_by_package, macros_by_file = {}, {}
    find, parse = read_files.get_source_files, MacroParser.parse_file
    # These two replace themselves at their first call, which must therefore come before they are wrapped.
    Manifest.from_msgpack(Manifest().to_msgpack())
    pack, unpack = Manifest.to_msgpack, Manifest.from_msgpack

    def find_once(project, paths, extension, kind, *others):
        name = project.project_name
        if name not in _BUILT_IN_PACKAGES or (kind, extension) != (ParseFileType.Macro, ".sql"):
            return find(project, paths, extension, kind, *others)
        if name not in files_by_package:
            files_by_package[name] = find(project, paths, extension, kind, *others)
        return files_by_package[name]

    def parse_once(parser, block):
        file, manifest = block.file, parser.manifest
        if file.file_id in macros_by_file:
            manifest.macros.update(macros_by_file[file.file_id])
            manifest._macros_by_name = manifest._macros_by_package = None
            return
        parse(parser, block)
        if file.project_name in _BUILT_IN_PACKAGES:
            macros_by_file[file.file_id] = {id: manifest.macros[id] for id in file.macros}

    def pack_the_rest(manifest, encoder):
        rest = dataclasses.replace(manifest)
        rest.files = {id: file for id, file in manifest.files.items() if id not in macros_by_file}
        rest.macros = {id: each for id, each in manifest.macros.items() if each.file_id not in macros_by_file}
        return _INCOMPLETE + pack(rest, encoder)

    def unpack_and_complete(data, decoder):
        manifest = unpack(data.removeprefix(_INCOMPLETE), decoder=decoder)
        for package in _BUILT_IN[manifest.metadata.adapter_type]:
            for file in files_by_package[package]:
                manifest.files[file.file_id] = file
                manifest.macros.update(macros_by_file[file.file_id])
        return manifest

    read_files.get_source_files, MacroParser.parse_file = find_once, parse_once
    Manifest.to_msgpack, Manifest.from_msgpack = pack_the_rest, staticmethod(unpack_and_complete)


def _bind_built_in_macros_directly():
    """dbt binds every macro to every Jinja context, through five calls each."""
    add = MacroNamespaceBuilder.add_macros

    class Bound(MacroGenerator):
        def __init__(self, macro, context, node, stack):
            self.macro, self.context, self.node, self.stack = macro, context, node, stack

    def add_directly(builder, macros, context):
        package = next(iter(macros)).package_name
        if package in builder.internal_package_names:
            node, stack = builder.node, builder.thread_ctx
            builder.internal_packages[package] = {
                each.name: Bound(each, context, node, stack) for each in macros
            }
        else:
            add(builder, macros, context)

    MacroNamespaceBuilder.add_macros = add_directly


def _prepare_naming_only_for_a_node():
    """Each package's parsers make three Jinja contexts to name nodes with, and most packages have no node."""
    prepare, name = RelationUpdate.__init__, RelationUpdate.__call__

    def put_off(update, *args, **kwargs):
        update.arguments = args, kwargs

    def prepare_and_name(update, node, override):
        if "arguments" in vars(update):
            args, kwargs = vars(update).pop("arguments")
            prepare(update, *args, **kwargs)
        name(update, node, override)

    RelationUpdate.__init__, RelationUpdate.__call__ = put_off, prepare_and_name


def _compile_each_template_once():
    original, compiled = MacroFuzzEnvironment.compile, {}

    def compile_once(environment, source):
        key = (type(environment), environment.undefined is jinja2.Undefined, source)
        if key not in compiled:
            compiled[key] = original(environment, source)
        return compiled[key]

    MacroFuzzEnvironment.compile = compile_once
    jinja_static.get_environment = functools.cache(jinja_static.get_environment)


def _validate_each_config_once():
    validate, valid = dbtClassMixin.validate.__func__, set()

    def validate_once(kind, data):
        key = (kind, repr(data))
        if key not in valid:
            validate(kind, data)
            valid.add(key)

    dbtClassMixin.validate = classmethod(validate_once)


def _drop_debug_events():
    """An event's level is known only when it is fired, so its message is built when it is first read."""
    build, read, fire = BaseEvent.__init__, BaseEvent.__getattr__, EventManager.fire_event

    def put_off(event, *args, **kwargs):
        vars(event)["arguments"] = args, kwargs

    def build_and_read(event, name):
        if "arguments" in vars(event):
            args, kwargs = vars(event).pop("arguments")
            build(event, *args, **kwargs)
        return read(event, name)

    def fire_unless_debug(manager, e, level=None, *args, **kwargs):
        if (level or e.level_tag()) != EventLevel.DEBUG:
            fire(manager, e, level, *args, **kwargs)

    BaseEvent.__init__, BaseEvent.__getattr__ = put_off, build_and_read
    EventManager.fire_event = fire_unless_debug


def _write_only_manifests_that_are_read():
    """A run writes one only with `--target-path`, as for `--state`. `Project.manifest` keeps few macros."""
    write = Manifest.write

    def write_if_wanted(manifest, path):
        flags = get_flags()
        if flags.WHICH in ("run", "build", "run-operation") and not getattr(flags, "TARGET_PATH", None):
            return
        if Path(path).parent.name == ".parsed":
            own = {id: each for id, each in manifest.macros.items() if id.startswith("macro.shop.")}
            manifest = dataclasses.replace(manifest, macros=own)
        write(manifest, path)

    Manifest.write = write_if_wanted
