//! Which platforms the user's programs see, each through the ICD loader that it uses.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use wait_timeout::ChildExt;

use super::{Finding, Status, error, warning};
use crate::loader::SYSTEM_LOADER;
use crate::probe::Probe;

const PYTHON_PACKAGES: [&str; 4] = ["pyopencl", "openmm", "cv2", "dpctl"];
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// What one program sees.
struct View {
    loader: PathBuf,
    platforms: Vec<String>,
}

/// Looks at `program`, or else at the system's loader and at the Python on the path.
pub fn examine(program: Option<&Path>) -> Vec<Finding> {
    let Some(program) = program else {
        let system = through(SYSTEM_LOADER.into());
        // Where no program finds Clutch, the installation has its warning already.
        let is_registered = system.as_ref().is_ok_and(|view| view.count_of_clutch() > 0);
        let python = which::which("python3").map(|python| of_python(&python)).unwrap_or_default();
        let views = [("the system's programs".to_owned(), system)].into_iter().chain(python);
        let if_missing = if is_registered { Status::Error } else { Status::Note };
        return views.map(|(subject, view)| judge(subject, view, if_missing)).collect();
    };
    let path = match which::which(program) {
        Ok(path) => path,
        Err(why) => return vec![error(program.display(), why, "name a program that can be run")],
    };
    let is_python = path.file_name().is_some_and(|it| it.to_string_lossy().starts_with("python"));
    let views = match is_python {
        true => of_python(&path),
        false => vec![(path.display().to_string(), loader_of(&path).and_then(through))],
    };
    if views.is_empty() {
        let detail = format!("it has none of {}", PYTHON_PACKAGES.join(", "));
        return vec![warning(path.display(), detail, "name the Python that your program runs in")];
    }
    views.into_iter().map(|(subject, view)| judge(subject, view, Status::Error)).collect()
}

impl View {
    fn count_of_clutch(&self) -> usize {
        self.platforms.iter().filter(|name| *name == "Clutch").count()
    }

    fn how_to_register(&self) -> String {
        // conda's loader reads its environment's directory in the place of the system's.
        let conda = self.loader.ancestors().nth(2).filter(|it| it.join("conda-meta").exists());
        let command = match conda {
            _ if std::env::var_os("OCL_ICD_VENDORS").is_some() => "unset OCL_ICD_VENDORS".into(),
            Some(prefix) => {
                format!("clutch register --vendors {}/etc/OpenCL/vendors", prefix.display())
            }
            None => "sudo clutch register".into(),
        };
        format!("run `{command}`, or start the program with `clutch run`")
    }
}

fn judge(subject: String, view: Result<View>, if_missing: Status) -> Finding {
    let view = match view {
        Ok(view) => view,
        Err(why) => {
            let remedy =
                "if another platform is at fault, remove its .icd file or use `clutch run`";
            return Finding { status: if_missing, ..error(subject, format!("{why:#}"), remedy) };
        }
    };
    let listed =
        if view.platforms.is_empty() { "nothing".into() } else { view.platforms.join(", ") };
    let detail = format!("{} lists {listed}", view.loader.display());
    match (view.count_of_clutch(), &view.platforms[..]) {
        (0, _) => Finding { status: if_missing, ..error(subject, detail, &view.how_to_register()) },
        (1, [first, _, ..]) => Status::Ok.of(
            subject,
            format!(
                "{detail}\nA program that takes the first platform gets {first}. `clutch run` \
                 chooses Clutch, and OCL_ICD_VENDORS=NAME.icd any other"
            ),
        ),
        (1, _) => Status::Ok.of(subject, detail),
        _ => warning(subject, detail, "remove all but one Clutch; see the installation above"),
    }
}

fn through(loader: PathBuf) -> Result<View> {
    Ok(View { platforms: Probe::through(&loader)?.platform_names()?, loader })
}

/// The loader that a program links. One that opens it later, or is a script, gets that of its prefix.
fn loader_of(program: &Path) -> Result<PathBuf> {
    let libraries = output_of(Command::new("ldd").arg(program)).unwrap_or_default();
    let line = libraries.lines().find(|line| line.trim_start().starts_with("libOpenCL"));
    if let Some((name, rest)) = line.and_then(|line| line.split_once(" => ")) {
        let (path, _) =
            rest.rsplit_once(" (").with_context(|| format!("{} is missing", name.trim()))?;
        return Ok(Path::new(path).canonicalize()?);
    }
    let in_prefix = program.canonicalize()?.with_file_name("../lib").join(SYSTEM_LOADER);
    Ok(in_prefix.canonicalize().unwrap_or(SYSTEM_LOADER.into()))
}

fn of_python(python: &Path) -> Vec<(String, Result<View>)> {
    let of_package = |package| {
        let output =
            output_of(Command::new(python).args(["-c", include_str!("platforms.py"), package]));
        let view = output.map(|text| {
            let mut lines = text.lines().map(str::to_owned);
            Some(View { loader: lines.next()?.into(), platforms: lines.collect() })
        });
        Some((format!("{package} in {}", python.display()), view.transpose()?))
    };
    PYTHON_PACKAGES.into_iter().filter_map(of_package).collect()
}

fn output_of(command: &mut Command) -> Result<String> {
    let (output, errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(errors.try_clone()?);
    let mut child = command.spawn()?;
    let Some(status) = child.wait_timeout(TIME_LIMIT)? else {
        child.kill().and_then(|()| child.wait())?;
        bail!("no answer within {} seconds", TIME_LIMIT.as_secs());
    };
    let text_of = |mut file: std::fs::File| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
        anyhow::Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    let errors = text_of(errors)?;
    ensure!(status.success(), "it ended with {status}: {}", errors.lines().last().unwrap_or(""));
    text_of(output)
}
