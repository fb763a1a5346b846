//! Embeds every file of `hip/` in the binary. Under the `bindgen` feature it also regenerates
//! hip-sys; `scripts/regenerate-bindings` drives that.

use std::{env, error::Error, fmt::Write, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    #[cfg(feature = "bindgen")]
    bindings::regenerate()?;
    embed_kernels()
}

fn embed_kernels() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=hip");
    let mut names = Vec::new();
    for entry in fs::read_dir("hip")? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name.ends_with(".hip") || name.ends_with(".h") {
            names.push(name);
        }
    }
    names.sort();
    let mut table = String::from("&[\n");
    for name in names {
        writeln!(
            table,
            r#"("{name}", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/hip/{name}"))),"#
        )?;
    }
    table.push(']');
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("hip_sources.rs"), table)?;
    Ok(())
}

#[cfg(feature = "bindgen")]
mod bindings {
    use std::{env, error::Error, path::PathBuf};

    const RUNTIME: &str = "hip(Init|RuntimeGetVersion|GetErrorName|GetDeviceCount|(Get|Set)Device\
        |GetDevicePropertiesR0600|DeviceGetAttribute\
        |Malloc|Free|HostMalloc|HostFree|Memcpy(HtoD|DtoH|DtoD)Async|MemsetD32Async\
        |Stream(CreateWithFlags|Synchronize|Destroy)\
        |Event(CreateWithFlags|Record|Synchronize|ElapsedTime|Destroy)\
        |Module(LoadData|Unload|GetFunction|LaunchKernel)\
        |ModuleOccupancyMaxActiveBlocksPerMultiprocessor)\
        |hipDeviceProp_tR0000|hipDeviceArch_t|hipStreamNonBlocking";
    const RTC: &str = "hiprtc(GetErrorString|(Create|Compile|Destroy)Program\
        |GetProgramLog(Size)?|GetCode(Size)?)";

    /// Reads HIP 6's headers under `HIP_INCLUDE_DIR` and writes to `HIP_BINDINGS_DIR`.
    pub fn regenerate() -> Result<(), Box<dyn Error>> {
        println!("cargo::rerun-if-env-changed=HIP_INCLUDE_DIR");
        println!("cargo::rerun-if-env-changed=HIP_BINDINGS_DIR");
        let (Ok(headers), Ok(folder)) = (env::var("HIP_INCLUDE_DIR"), env::var("HIP_BINDINGS_DIR"))
        else {
            println!("cargo::warning=hip-sys is unchanged: run scripts/regenerate-bindings");
            return Ok(());
        };
        let runtime = "#include <hip/hip_runtime_api.h>\n#include <hip/hip_deprecated.h>";
        let rtc = "#include <hip/hiprtc.h>";
        for (file, library, includes, items) in
            [("runtime.rs", "Runtime", runtime, RUNTIME), ("rtc.rs", "Rtc", rtc, RTC)]
        {
            bindgen::builder()
                .header_contents("wrapper.h", includes)
                .clang_args(["-D__HIP_PLATFORM_AMD__", "-I", &headers])
                .allowlist_item(items)
                .opaque_type("hipDeviceArch_t")
                .dynamic_library_name(library)
                .dynamic_link_require_all(false)
                .prepend_enum_name(false)
                .generate_comments(false)
                .derive_debug(false)
                .layout_tests(false)
                .wrap_unsafe_ops(true)
                .use_core()
                .generate()?
                .write_to_file(PathBuf::from(&folder).join(file))?;
        }
        Ok(())
    }
}
