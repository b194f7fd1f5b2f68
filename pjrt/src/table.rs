//! The table of functions, by which the caller reaches everything else.

use std::ffi::c_int;

use crate::abi::{Entry, Header, entry};
use crate::buffer::*;
use crate::callbacks::*;
use crate::client::*;
use crate::device::*;
use crate::error::*;
use crate::event::*;
use crate::executable::*;
use crate::execute::*;
use crate::extensions;
use crate::memory::*;
use crate::transfer::*;

macro_rules! table {
    (@entry missing($name:ident)) => { missing!($name) };
    (@entry $name:ident) => { entry::<$name> };
    (@slot missing($name:ident)) => { (stringify!($name), None) };
    (@slot $name:ident) => { (stringify!($name), Some(crate::header::describe::<$name>())) };
    ($($word:ident $(($name:ident))?,)*) => {
        const ENTRIES: &[Entry] = &[$(table!(@entry $word $(($name))?)),*];

        /// The name of each function, and its struct if the plugin has it.
        #[cfg(test)]
        pub const SLOTS: &[(&str, Option<crate::header::Struct>)] =
            &[$(table!(@slot $word $(($name))?)),*];
    };
}

table! {
    Error_Destroy, Error_Message, Error_GetCode, Plugin_Initialize, Plugin_Attributes,
    Event_Destroy, Event_IsReady, Event_Error, Event_Await, Event_OnReady, Client_Create,
    Client_Destroy, Client_PlatformName, Client_ProcessIndex, Client_PlatformVersion,
    Client_Devices, Client_AddressableDevices, Client_LookupDevice, Client_LookupAddressableDevice,
    Client_AddressableMemories, Client_Compile, Client_DefaultDeviceAssignment,
    Client_BufferFromHostBuffer, DeviceDescription_Id, DeviceDescription_ProcessIndex,
    DeviceDescription_Attributes, DeviceDescription_Kind, DeviceDescription_DebugString,
    DeviceDescription_ToString, Device_GetDescription, Device_IsAddressable, Device_LocalHardwareId,
    Device_AddressableMemories, Device_DefaultMemory, Device_MemoryStats, Memory_Id,
    Memory_Kind, Memory_DebugString, Memory_ToString, Memory_AddressableByDevices,
    Executable_Destroy, Executable_Name, Executable_NumReplicas, Executable_NumPartitions,
    Executable_NumOutputs, Executable_SizeOfGeneratedCodeInBytes,
    Executable_GetCostAnalysis, Executable_OutputMemoryKinds,
    missing(Executable_OptimizedProgram), Executable_Serialize, LoadedExecutable_Destroy,
    LoadedExecutable_GetExecutable, LoadedExecutable_AddressableDevices, LoadedExecutable_Delete,
    LoadedExecutable_IsDeleted, LoadedExecutable_Execute, Executable_DeserializeAndLoad,
    missing(LoadedExecutable_Fingerprint), Buffer_Destroy, Buffer_ElementType, Buffer_Dimensions,
    Buffer_UnpaddedDimensions, Buffer_DynamicDimensionIndices, missing(Buffer_GetMemoryLayout),
    Buffer_OnDeviceSizeInBytes, Buffer_Device, Buffer_Memory, Buffer_Delete, Buffer_IsDeleted,
    Buffer_CopyToDevice, Buffer_ToHostBuffer, Buffer_IsOnCpu, Buffer_ReadyEvent,
    Buffer_UnsafePointer, Buffer_IncreaseExternalReferenceCount,
    Buffer_DecreaseExternalReferenceCount, Buffer_OpaqueDeviceMemoryDataPointer,
    CopyToDeviceStream_Destroy, CopyToDeviceStream_AddChunk, CopyToDeviceStream_TotalBytes,
    CopyToDeviceStream_GranuleSize, CopyToDeviceStream_CurrentBytes,
    missing(TopologyDescription_Create), missing(TopologyDescription_Destroy),
    missing(TopologyDescription_PlatformName), missing(TopologyDescription_PlatformVersion),
    missing(TopologyDescription_GetDeviceDescriptions), missing(TopologyDescription_Serialize),
    missing(TopologyDescription_Attributes), missing(Compile), Executable_OutputElementTypes,
    Executable_OutputDimensions, Buffer_CopyToMemory, Client_CreateViewOfDeviceBuffer,
    Executable_Fingerprint, missing(Client_TopologyDescription),
    Executable_GetCompiledMemoryStats, Memory_Kind_Id, ExecuteContext_Create,
    ExecuteContext_Destroy, missing(Buffer_CopyRawToHost),
    missing(AsyncHostToDeviceTransferManager_Destroy),
    missing(AsyncHostToDeviceTransferManager_TransferData),
    missing(Client_CreateBuffersForAsyncHostToDevice),
    missing(AsyncHostToDeviceTransferManager_RetrieveBuffer),
    missing(AsyncHostToDeviceTransferManager_Device),
    missing(AsyncHostToDeviceTransferManager_BufferCount),
    missing(AsyncHostToDeviceTransferManager_BufferSize),
    missing(AsyncHostToDeviceTransferManager_SetBufferError),
    missing(AsyncHostToDeviceTransferManager_AddMetadata), missing(Client_DmaMap),
    missing(Client_DmaUnmap), missing(Client_CreateUninitializedBuffer),
    Client_UpdateGlobalProcessInfo, missing(TopologyDescription_Deserialize),
    missing(Client_CreateAliasBuffer), missing(Client_FulfillAliasBuffer),
    LoadedExecutable_GetDeviceAssignment, missing(Client_CreateErrorBuffer),
    missing(AsyncHostToDeviceTransferManager_TransferLiteral), missing(Buffer_CopyRawToHostFuture),
    missing(Device_PoisonExecution), missing(Device_CreateAsyncTrackingEvent),
    missing(AsyncTrackingEvent_Destroy), Executable_GetCompileOptions,
    missing(Buffer_DonateWithControlDependency), missing(Event_Create), missing(Event_Set),
    Device_GetAttributes, missing(Client_Load), LoadedExecutable_AddressableDeviceLogicalIds,
    missing(Buffer_Bitcast), Error_ForEachPayload, missing(TopologyDescription_Fingerprint),
    Executable_ParameterMemoryKinds, missing(Device_ClearMemoryStats),
    missing(TopologyDescription_MakeCanonicalShapeForMemorySpace),
    missing(TopologyDescription_GetMemorySpaceKindIds),
}

structs! {
    struct Version = "Api_Version"; {
        struct_size: Header,
        major_version: c_int,
        minor_version: c_int,
    }
}

#[repr(C)]
pub struct Api {
    header: Header,
    version: Version,
    pub entries: [Entry; ENTRIES.len()],
}

static API: Api = Api {
    header: Header { size: size_of::<Api>(), extensions: (&raw const extensions::FIRST).cast() },
    version: Version { struct_size: Header::of::<Version>(), major_version: 0, minor_version: 115 },
    entries: *ENTRIES.first_chunk().unwrap(),
};

#[unsafe(no_mangle)]
extern "C" fn GetPjrtApi() -> &'static Api {
    &API
}
