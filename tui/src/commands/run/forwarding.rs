//! Gets the agent's variables past the launchers that do not pass every variable on to their ranks.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use crate::commands::program::{find_program, is_executable};

const PRELOAD: &str = "LD_PRELOAD";

type Variables = BTreeMap<String, OsString>;

/// Adds `arguments` to the command, with whatever makes launchers pass its variables on. Those must all be set by now.
pub fn complete(command: &mut Command, arguments: &[OsString]) {
    let is_setting = |name: &OsStr| {
        name.as_bytes().starts_with(b"OMPTOP_") && name != "OMPTOP_SSH" && name != "OMPTOP_REMOTE"
    };
    let inherited = env::vars_os().filter(|(name, _)| is_setting(name));
    let own = command.get_envs().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())));
    let variables: Variables =
        inherited.chain(own).filter_map(|(name, value)| Some((name.into_string().ok()?, value))).collect();
    through_open_mpi_4(command, &variables);
    through_open_mpi_5(command, &variables);
    through_srun(command, arguments, &variables);
}

/// Open MPI 4 forwards variables by `-x` or by `mca_base_env_list`, and aborts a job that uses both. The user may use
/// either, so the variables go into the command that starts its daemons on other hosts instead.
fn through_open_mpi_4(command: &mut Command, variables: &Variables) {
    const LAUNCH_AGENT: &str = "OMPI_MCA_orte_launch_agent";
    // The command is split at spaces, and may or may not pass through a shell.
    let is_plain =
        |value: &&str| value.chars().all(|letter| letter.is_alphanumeric() || "_./:,=@+-".contains(letter));
    let assign =
        |(name, value): (&String, &OsString)| Some(format!("{name}={}", value.to_str().filter(is_plain)?));
    let words: Option<Vec<String>> = variables.iter().map(assign).collect();
    if let Some(words) = words
        && env::var_os(LAUNCH_AGENT).is_none()
    {
        command.env(LAUNCH_AGENT, format!("env {} orted", words.join(" ")));
    }
}

/// PMIx collects the variables on this list for the ranks.
fn through_open_mpi_5(command: &mut Command, variables: &Variables) {
    const LIST: &str = "PMIX_MCA_pmdl_ompi_include_envars";
    const ITS_DEFAULT: &str = "OMPI_*,OPAL_*";
    let list = env::var(LIST).unwrap_or_else(|_| ITS_DEFAULT.to_owned());
    command.env(LIST, variables.keys().fold(list, |list, name| list + "," + name));
}

/// `--export` can come from the command line or from a variable, which `sbatch --export` leaves for every step.
fn through_srun(command: &mut Command, arguments: &[OsString], variables: &Variables) {
    for name in ["SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"] {
        if let Ok(list) = env::var(name)
            && !list.is_empty()
        {
            command.env(name, exporting(&list, variables));
        }
    }
    let mut among_options = is_srun(command.get_program());
    let (mut has_srun, mut previous) = (among_options, "");
    for argument in arguments {
        let word = argument.to_str().unwrap_or_default();
        match word.strip_prefix("--export=") {
            Some(list) if among_options => command.arg(format!("--export={}", exporting(list, variables))),
            None if among_options && previous == "--export" => command.arg(exporting(word, variables)),
            _ => command.arg(argument),
        };
        // The program's own arguments follow its name, up to the `:` that begins another component.
        let can_be_value = previous.starts_with('-') && previous != "--" && !previous.contains('=');
        let is_program = || {
            is_executable(argument.as_ref())
                || find_program(argument.as_ref()).is_some_and(|path| is_executable(&path))
        };
        has_srun |= is_srun(argument);
        let begins_options = is_srun(argument) || has_srun && word == ":";
        let is_option = || word.starts_with('-') || previous == "--export" || can_be_value && !is_program();
        among_options = begins_options || among_options && is_option();
        previous = word;
    }
}

fn is_srun(word: &OsStr) -> bool {
    Path::new(word).file_name() == Some("srun".as_ref())
}

/// A value of `--export` that passes what `list` passes, and the agent.
fn exporting(list: &str, variables: &Variables) -> String {
    let Some(preload) = variables.get(PRELOAD).and_then(|libraries| libraries.to_str()) else {
        return list.to_owned();
    };
    let agent = preload.rsplit(':').next().unwrap_or(preload);
    let is = |item: &str, keyword| item.eq_ignore_ascii_case(keyword);
    let mut items = Vec::from_iter(
        list.split(',').filter(|item| !is(item, "NONE") && !is(item, "NIL")).map(str::to_owned),
    );
    let passes =
        |name: &str| list.split(',').any(|item| is(item, "ALL") || item.split('=').next() == Some(name));
    for item in items.iter_mut().filter(|item| item.starts_with("LD_PRELOAD=")) {
        *item += &format!(":{agent}");
    }
    // Of `LD_PRELOAD` only the agent is added: the user's own libraries were not meant to reach the tasks.
    let added = |name: &String| if name == PRELOAD { format!("\"{PRELOAD}={agent}\"") } else { name.clone() };
    items.extend(variables.keys().filter(|name| !passes(name)).map(added));
    items.join(",")
}
