# From a checkout: rpmbuild -bb --build-in-place tools/packaging/leaktrail.spec

# Link-time optimisation would lose the hooks that are written in assembler.
%global _lto_cflags %{nil}
# Nothing links against the library, and the adapter runs in whichever Python the tests use.
%global __provides_exclude ^libleaktrail
%global __brp_python_bytecompile %{nil}

Name: leaktrail
Version: 0.1.0
Release: 1%{?dist}
Summary: Leak checker that tells which test leaked which resource
License: MIT
Source0: %{name}-%{version}.tar.gz
ExclusiveArch: x86_64 aarch64
BuildRequires: gcc make diffutils libstdc++ libunwind-devel uthash-devel elfutils-devel jansson-devel zlib-devel
BuildRequires: libyaml-devel rdma-core-devel ucx-devel libfabric-devel

%description
leaktrail watches descriptors, mappings, heap blocks, threads, children,
shared memory, and the objects of libibverbs, librdmacm, UCX, libfabric and
MPI. It reports leaks and misuse test by test, fails a CI job only on those
that are new, and explains crashes and hangs.

%prep
%autosetup

%build
%make_build BUILD=build/rpm CFLAGS='%{optflags}' LDFLAGS='%{?build_ldflags}'

# The command finds its library in ../lib, also where other libraries are in lib64.
%install
make install BUILD=build/rpm CFLAGS='%{optflags}' LDFLAGS='%{?build_ldflags}' DESTDIR=%{buildroot} PREFIX=%{_prefix}

%files
%{_bindir}/leaktrail
%{_prefix}/lib/libleaktrail.so
%{_prefix}/lib/cmake/leaktrail
%{_includedir}/leaktrail.h
%{_datadir}/leaktrail
%{_datadir}/bash-completion/completions/leaktrail
%doc %{_datadir}/doc/leaktrail
%{_mandir}/man1/leaktrail.1*
