// What the host can ask about the chip.

enum class NpuArch : uint32_t {
    DAV_1001 = 1001, DAV_2002 = 2002, DAV_2102 = 2102, DAV_2201 = 2201, DAV_3002 = 3002, DAV_3003 = 3003, DAV_3004 = 3004,
    DAV_3102 = 3102, DAV_3113 = 3113, DAV_3510 = 3510, DAV_5102 = 5102, DAV_RESV = 0xFFFF
};

namespace fe {
enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, RESERVED };
class PlatFormInfos {
public:
    bool Init() { return true; }
    uint32_t GetCoreNum() const { return __host::platform("cube_cores"); }
    uint32_t GetCoreNumByType(const std::string& type) const { return __host::platform(type == "VectorCore" ? "vector_cores" : "cube_cores"); }
    void GetLocalMemSize(LocalMemType type, uint64_t& size) const {
        const char* names[] = {"l0a", "l0b", "l0c", "l1", "l2", "ub", "gm", "fixpipe", "bias"};
        size = __host::platform(names[int(type)]);
    }
    bool GetPlatformRes(const std::string&, const std::string& key, std::string& value) const { value = __host::platform_text(key.c_str()); return true; }
    bool GetPlatformResWithLock(const std::string& label, const std::string& key, std::string& value) const { return GetPlatformRes(label, key, value); }
};
}

namespace platform_ascendc {
enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT, RESERVED };
enum class SocVersion {
    ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B, ASCEND950, ASCEND910_55, AS31XM1 = 6, ASCEND610 = 9, ASCEND610Lite, ASCEND910_93,
    MC62 = 17, MC62CM12A = MC62, KIRINX90 = 19, KIRIN9030, ASCEND350 = 22, ASCEND910_95 = ASCEND950, RESERVED_VERSION = 99999
};
enum class ReservedSize { RESERVED_SIZE_8K, RESERVED_SIZE_16K, RESERVED_SIZE_32K };
class PlatformAscendC {
    uint64_t __reserved = 0;
public:
    explicit PlatformAscendC(fe::PlatFormInfos*) {}
    uint32_t GetCoreNum() const { return __host::platform("vector_cores"); }
    uint32_t GetCoreNumAic() const { return __host::platform("cube_cores"); }
    uint32_t GetCoreNumAiv() const { return __host::platform("vector_cores"); }
    uint32_t GetCoreNumVector() const { return 0; }
    uint32_t GetVecRegLen() const { return 256; }
    NpuArch GetCurNpuArch() const { return NpuArch(__host::platform("architecture")); }
    SocVersion GetSocVersion() const { return GetCurNpuArch() == NpuArch::DAV_2201 ? SocVersion::ASCEND910B : SocVersion::ASCEND950; }
    void ReserveLocalMemory(ReservedSize size) { __reserved = 8192 << int(size); }
    void GetCoreMemSize(const CoreMemType& type, uint64_t& size) const {
        fe::PlatFormInfos().GetLocalMemSize(fe::LocalMemType(type), size);
        if (GetSocVersion() == SocVersion::ASCEND910B && (type == CoreMemType::UB || type == CoreMemType::L1)) size -= 256;
        if (type == CoreMemType::UB) size -= __reserved;
    }
    uint32_t GetLibApiWorkSpaceSize() const { return 16 << 20; }
    uint32_t GetResCubeGroupWorkSpaceSize() const { return 1 << 20; }
    uint32_t GetResGroupBarrierWorkSpaceSize() const { return 1 << 20; }
    uint32_t CalcTschNumBlocks(uint32_t slices, uint32_t cubes, uint32_t vectors) const {
        uint32_t each = cubes && vectors >= cubes ? vectors / cubes : 1, blocks = (slices + each - 1) / each;
        return each == 2 && blocks > cubes ? 0 : blocks;
    }
    uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cubes, uint32_t vectors) const { return CalcTschNumBlocks(slices, cubes, vectors); }
};
struct PlatformAscendCManager {
    static PlatformAscendC* GetInstance(const char* = nullptr) { return new PlatformAscendC(nullptr); }
};
}
